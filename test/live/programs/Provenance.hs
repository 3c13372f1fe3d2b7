{-# LANGUAGE CPP #-}
-- Truth (GHC 9.2 and later, with -finfo-table-map -fdistinct-constructor-tables): each line of output is how many
-- closures one site made, then the module, binding and source span that the RTS's own look-up gives for them.
module Main (main) where
import Control.Exception
import Control.Monad
import Foreign.StablePtr
#if __GLASGOW_HASKELL__ >= 906
import GHC.InfoProv
#else
import GHC.Stack.CCS (whereFrom)
#endif
import Stop

{-# NOINLINE thunk #-}
thunk :: Integer -> IO Integer
thunk n = return (n * n + 1)

{-# NOINLINE function #-}
function :: Integer -> IO (Integer -> Integer)
function n = evaluate (n + 1) >>= \m -> evaluate (\x -> x * m)

{-# NOINLINE constructor #-}
constructor :: Integer -> IO (Maybe Integer)
constructor n = evaluate (Just n)

site :: Integer -> (Integer -> IO a) -> IO ()
site count make = do
  made@(first : _) <- mapM make [1 .. count]
  _ <- newStablePtr made
#if __GLASGOW_HASKELL__ >= 906
  Just place <- whereFrom first
  putStrLn (unwords [show count, ipMod place, ipLabel place, ipLoc place])
#else
  place <- whereFrom first
  putStrLn (unwords [show count, place !! 4, place !! 3, place !! 5])
#endif

main :: IO ()
main = site 1001 thunk >> site 1002 function >> site 1003 constructor >> stopHere
