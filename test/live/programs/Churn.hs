-- Truth: a sound heap, in whose last collection 2000 weak pointers died.
module Main (main) where
import Control.Monad
import Data.IORef
import Stop
import System.Mem

main :: IO ()
main = do
  keys <- replicateM 2000 (newIORef ())
  mapM_ (`mkWeakIORef` return ()) keys
  replicateM_ 2 performMajorGC
  mapM_ readIORef keys
  stopHere
