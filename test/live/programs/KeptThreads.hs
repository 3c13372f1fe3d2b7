-- Truth: a Server's Set of ThreadIds is never pruned, so it keeps 2000 finished threads.
module Main (main) where
import Control.Concurrent
import Control.Monad
import Data.IORef
import qualified Data.Set as S
import Stop

data Server = Server { handlers :: IORef (S.Set ThreadId), port :: Int }

{-# NOINLINE accept #-}
accept :: Server -> IO ()
accept server = forkIO (return ()) >>= \thread -> modifyIORef' (handlers server) (S.insert thread) >> yield

main :: IO ()
main = do
  server <- flip Server 8080 <$> newIORef S.empty
  replicateM_ 2000 (accept server)
  threadDelay 20000
  stopHere
  readIORef (handlers server) >>= mapM_ killThread
  print (port server)
