-- Usage: Growing N.  Truth: the CAF `cache` holds N Session; a steady list holds 20000 Setting; a thread waits for ever.
module Main (main) where
import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as M
import Stop
import System.Environment
import System.IO.Unsafe

data Session = Session !Int !Double
data Setting = Setting !Int

{-# NOINLINE cache #-}
cache :: IORef (M.Map Int Session)
cache = unsafePerformIO (newIORef M.empty)

main :: IO ()
main = do
  [n] <- map read <$> getArgs
  settings <- forM [1 .. 20000] (evaluate . Setting)
  waiter <- newEmptyMVar >>= forkIO . takeMVar
  print waiter
  forM_ [1 .. n] $ \i -> modifyIORef' cache (M.insert i (Session i (fromIntegral i)))
  yield
  stopHere
  killThread waiter
  readIORef cache >>= \sessions -> print (M.size sessions, sum [i | Setting i <- settings])
