-- | Usage: Paused N. Holds about 136N bytes, and answers each line of input with its longest pause since the last one.
import Control.Exception
import Control.Monad
import qualified Data.Map.Strict as M
import Foreign.StablePtr
import System.Environment
import System.IO

data Record = Record !Int (Maybe Int) [Int]

foreign import ccall unsafe "watch_pauses" watchPauses :: IO ()
foreign import ccall unsafe "take_longest_pause" takeLongestPause :: IO Double

main :: IO ()
main = do
  [n] <- map read <$> getArgs
  _ <- newStablePtr =<< evaluate (M.fromDistinctAscList [(i, Record i (Just i) [i]) | i <- [1000 .. 999 + n]])
  watchPauses
  hSetBuffering stdout LineBuffering
  putStrLn "ready"
  forever (getLine >> takeLongestPause >>= print)
