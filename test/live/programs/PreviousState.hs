-- Truth: each reload makes an Env whose Options has a lazy field that mentions the Env before. All 24 stay alive.
module Main (main) where
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.IntMap.Strict as M
import Stop

data Options = Options { verbosity :: !Int, searchPath :: [Int] }
data Env = Env { options :: !Options, modules :: !(M.IntMap Int) }

{-# NOINLINE pathOf #-}
pathOf :: Env -> Either Env Int -> [Int]
pathOf env other = M.keys (modules env) ++ searchPath (options env) ++ either (M.keys . modules) pure other

{-# NOINLINE inherited #-}
inherited :: [Env] -> [Int]
inherited = concatMap (\env -> pathOf env (Left env))

{-# NOINLINE reload #-}
reload :: Int -> ([Env] -> [Int]) -> Env -> Env
reload n inherit old = Env (Options n (inherit [old])) (M.fromList [(k, k * n) | k <- [1000 .. 3000]])

main :: IO ()
main = do
  current <- newIORef (Env (Options 0 []) M.empty)
  forM_ [1 .. 24] $ \n -> readIORef current >>= evaluate . reload n inherited >>= writeIORef current
  stopHere
  readIORef current >>= \env -> print (verbosity (options env), length (searchPath (options env)))
