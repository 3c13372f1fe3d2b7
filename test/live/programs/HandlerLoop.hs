-- Truth: a worker calls its loop from inside `catch`, so 30000 turns leave 30000 catch frames, each with a Job.
-- It prints the worker's id.
module Main (main) where
import Control.Concurrent
import Control.Exception
import Control.Monad
import Stop

data Job = Job !Int

{-# NOINLINE failed #-}
failed :: Job -> IOException -> IO ()
failed (Job n) e = print (n, e)

{-# NOINLINE serve #-}
serve :: MVar Job -> IO ()
serve inbox = do
  job <- takeMVar inbox
  serve inbox `catch` \e -> (evaluate job >>= \j -> failed j e) >> putMVar inbox job

main :: IO ()
main = do
  inbox <- newEmptyMVar
  forkIO (serve inbox) >>= print
  forM_ [1 .. 30000] $ \n -> putMVar inbox $! Job n
  threadDelay 20000
  stopHere
  putMVar inbox (Job 0)
