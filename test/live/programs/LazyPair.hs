-- Truth: a TVar holds a pair. modifyTVar' forces the pair but not its parts, so each is a chain of 50000 thunks.
module Main (main) where
import Control.Concurrent.STM
import Control.Monad
import Stop

{-# NOINLINE record #-}
record :: TVar (Integer, Integer) -> Integer -> IO ()
record stats size = atomically $ modifyTVar' stats $ \(count, total) -> (count + 1, total + size)

main :: IO ()
main = do
  stats <- newTVarIO (0, 0)
  forM_ [1 .. 50000] (record stats)
  stopHere
  readTVarIO stats >>= print
