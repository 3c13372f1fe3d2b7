-- Usage: IdleWorkers N.  Truth: nothing is wrong. N workers wait on each of a Chan, an MVar and a TQueue that main can
-- still write to; one waits on an MVar that a sleeper will fill, and one on an MVar that only a stable pointer keeps.
module Main (main) where
import Control.Concurrent
import Control.Concurrent.STM
import Control.Monad
import Foreign.StablePtr
import Stop
import System.Environment

main :: IO ()
main = do
  [n] <- map read <$> getArgs
  chan <- newChan
  slot <- newEmptyMVar
  queue <- newTQueueIO
  [later, callback, relay] <- replicateM 3 newEmptyMVar
  _ <- newStablePtr callback
  workers <- forM [readChan chan, takeMVar slot, atomically (readTQueue queue)] $ \next ->
    replicateM n (forkIO (forever (next >>= \job -> print (job :: Int))))
  others <- mapM forkIO
    [takeMVar later >> putMVar relay (), takeMVar relay, takeMVar callback, threadDelay 1000000000 >> putMVar later ()]
  threadDelay 50000
  stopHere
  writeChan chan 1 >> putMVar slot 2 >> atomically (writeTQueue queue 3)
  mapM_ killThread (others ++ concat workers)
