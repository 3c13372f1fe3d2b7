{-# LANGUAGE CPP, MagicHash, UnboxedTuples #-}
-- Truth: each kind of holder below is all that keeps its constructor alive.
--   35 InBigFrame and the words 7000 to 7034: a frame of 70 words, too many for a small bitmap (RET_BIG)
--   1 InArguments: a function that was stopped at its heap check (RET_FUN)
--   1 InSuspended: a thunk whose evaluation an exception cut short (AP_STACK)
--   1 InContinuation, from GHC 9.6: a continuation that control0# captured
module Main (main) where
import Control.Concurrent
import Control.Exception
import Control.Monad
import Foreign.StablePtr
import GHC.Exts
import GHC.IO
import Stop

data Held = InBigFrame !Int | InArguments !Int | InSuspended !Int | InContinuation !Int

{-# NOINLINE make #-}
make :: a -> IO a
make value = evaluate value >>= \made -> yield >> return made

{-# NOINLINE use #-}
use :: Held -> Int# -> IO ()
use held word = held `seq` when (I# word < 0) yield

#define KEEP(n) make (InBigFrame (seed + n)) >>= \held -> make (seed + 7000 + n) >>= \(I# word) -> (>> use held word) $
#define FIVE(n) KEEP(n) KEEP(n + 1) KEEP(n + 2) KEEP(n + 3) KEEP(n + 4)

{-# NOINLINE wide #-}
wide :: Int -> MVar () -> IO ()
wide seed gate = FIVE(0) FIVE(5) FIVE(10) FIVE(15) FIVE(20) FIVE(25) FIVE(30) takeMVar gate

{-# NOINLINE spin #-}
spin :: Held -> Int# -> Maybe Int -> IO ()
spin held count latest = if I# count < 0 then void (make (held, latest)) else spin held (count +# 1#) (Just (I# count))

{-# NOINLINE suspended #-}
suspended :: Int -> MVar () -> ()
suspended seed gate = unsafePerformIO $ make (InSuspended seed) >>= \held -> takeMVar gate >> use held 0#

capture :: Int -> IO ()
#if __GLASGOW_HASKELL__ >= 906
capture seed = IO $ \s -> case newPromptTag# s of (# s', tag #) -> prompt# tag (unIO (body tag)) s'
  where
    body tag = do
      held <- make (InContinuation seed)
      () <- IO (control0# tag (\continuation -> unIO (void (newStablePtr continuation))))
      use held 0#
#else
capture _ = return ()
#endif

main :: IO ()
main = do
  seed <- make 0
  gate <- newEmptyMVar
  _ <- newStablePtr gate
  _ <- forkIO (wide seed gate)
  let thunk = suspended seed gate
  _ <- newStablePtr thunk
  evaluator <- forkIO (evaluate thunk)
  replicateM_ 200 yield
  killThread evaluator
  capture seed
  held <- make (InArguments seed)
  _ <- forkIO (spin held 0# Nothing)
  yield
  stopHere
