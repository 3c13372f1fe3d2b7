-- Truth: a thread took a Pool's lock and died of an exception. Three workers wait for it for ever; their ids are
-- printed. A supervisor waits for the workers: a victim, not the cause.
module Main (main) where
import Control.Concurrent
import Control.Exception
import Control.Monad
import Stop

data Pool = Pool { lock :: MVar Int, title :: String }

{-# NOINLINE use #-}
use :: Pool -> (Int -> IO Int) -> IO ()
use pool action = takeMVar (lock pool) >>= action >>= putMVar (lock pool)

-- Takes a list, so that the optimiser cannot take the Pool apart.
{-# NOINLINE work #-}
work :: [Pool] -> IO ()
work pools = forM_ pools (`use` (return . succ)) >> forM_ pools (putStrLn . title)

main :: IO ()
main = do
  pool <- newMVar 0 >>= evaluate . flip Pool "connections"
  _ <- try (use pool (\_ -> throwIO Overflow)) :: IO (Either ArithException ())
  done <- newEmptyMVar
  supervisor <- forkIO (replicateM_ 3 (takeMVar done))
  workers <- replicateM 3 $ forkIO $ work [pool] >> putMVar done ()
  mapM_ print workers
  threadDelay 50000
  stopHere
  mapM_ killThread (supervisor : workers)
