-- Usage: Extremes list|array N.  Truth: a list of N cells, or an array of N distinct boxes, held by a stable pointer.
module Main (main) where
import Control.Exception
import Control.Monad
import Foreign.StablePtr
import GHC.IOArray
import Stop
import System.Environment

data Box = Box !Int

main :: IO ()
main = do
  [shape, size] <- getArgs
  let n = read size
  if shape == "list"
    then do
      let cells = replicate n ()
      _ <- evaluate (length cells)
      void (newStablePtr cells)
    else do
      boxes <- newIOArray (1, n) (Box 0)
      forM_ [1 .. n] $ \i -> writeIOArray boxes i $! Box i
      void (newStablePtr boxes)
  stopHere
