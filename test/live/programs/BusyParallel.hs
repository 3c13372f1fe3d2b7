-- Never stops by itself. Two threads churn a Map each, so that a signal lands in the mutator or in a parallel collection.
-- Truth, once "ready" is printed: 50000 Entry values, and 50000 Bin nodes give or take one path.
-- SIGABRT comes from a timer, the given number of milliseconds after that.
module Main (main) where
import Control.Concurrent
import Control.Exception
import qualified Data.Map.Strict as M
import Foreign.C
import System.Environment
import System.IO

data Entry = Entry !Int !String

foreign import ccall unsafe "abort_after_ms" abortAfter :: CInt -> IO ()

entry :: Int -> Entry
entry i = let s = show i in length s `seq` Entry i s

churn :: Int -> M.Map Int Entry -> IO ()
churn i m | M.size m < 0 = return ()
          | otherwise = churn (i + 1) $! M.insert (i * 7919 `mod` 25000) (entry i) m

main :: IO ()
main = do
  [ms] <- map read <$> getArgs
  [a, b] <- mapM (\offset -> evaluate (M.fromList [(i, entry (i + offset)) | i <- [0 .. 24999]])) [0, 1]
  putStrLn "ready" >> hFlush stdout
  abortAfter ms
  _ <- forkOn 1 (churn 0 a)
  churn 1 b
