-- | Spends its time in GMP, libc and the RTS's C code, for ever.
-- Truth: 1000 Kept, held only by the stack of the busy thread.
import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign hiding (void)
import Foreign.C
import GHC.Arr
import GHC.Conc
import System.IO

data Kept = Kept (IORef Int)
foreign import ccall safe "getpid" safeCall :: IO CInt
foreign import ccall unsafe "clock_gettime" clockTime :: CInt -> Ptr () -> IO CInt

main :: IO ()
main = do
  kept <- forM [1 .. 1000] (\n -> newIORef n >>= evaluate . Kept)
  total <- newTVarIO 0
  putStrLn "ready" >> hFlush stdout
  let work n = do
        _ <- evaluate ((3 ^ (20000 + n `mod` 7) :: Integer) `mod` 1000003)
        replicateM_ 300 safeCall
        allocaBytes 300000 $ \buffer -> fillBytes buffer 1 300000 >> replicateM_ 1000 (clockTime 1 buffer)
        forM_ [1 .. 500] $ \i -> atomically (readTVar total >>= \t -> writeTVar total $! t + i)
        forM_ [1 .. 500] $ \i -> try (evaluate (i `div` (n - n))) :: IO (Either ArithException Int)
        _ <- evaluate (foldr (\a b -> b * 3 + a) n [1 .. 20000 + n `mod` 2])
        _ <- evaluate (listArray (0, 20000) (repeat n))
        replicateM_ 300 yield
        when (n < maxBound) (work (n + 1))
  work (0 :: Int)
  forM_ kept (\(Kept ref) -> readIORef ref >>= print)
