-- Truth: threads that only look blocked. Each is woken by a timer or a descriptor, but for "chan", an idle worker.
module Main (main) where
import Control.Concurrent
import Control.Monad
import GHC.Conc (threadStatus)
import Stop
import System.Posix.IO
import System.Timeout

main :: IO ()
main = do
  (input, _) <- createPipe
  never <- newEmptyMVar :: IO (MVar ())
  queue <- newChan :: IO (Chan ())
  let spawn name act = (,) name <$> forkIO act
  threads <- sequence
    [ spawn "sleeper" (threadDelay 1000000000)
    , spawn "descriptor" (threadWaitRead input)
    , spawn "timeout" (void (timeout 1000000000 (takeMVar never)))
    , spawn "chan" (readChan queue) ]
  threadDelay 100000
  forM_ threads $ \(name, t) -> threadStatus t >>= \s -> putStrLn (unwords [show t, name, show s])
  stopHere
  writeChan queue () >> putMVar never () >> print (map snd threads)
