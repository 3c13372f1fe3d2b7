-- Truth, when GHCi runs `main`: 1000 Pet, which only the CAF `pets` holds; `classify` is bytecode that tests for 4242;
-- and the main thread waits in interpreted code.
module Main (main) where
import Foreign.StablePtr
import Stop

data Pet = Pet Int | NoPet

pets :: [Pet]
pets = map Pet [1 .. 1000]

classify :: Int -> Char
classify 4242 = 'y'
classify _ = 'n'

main :: IO ()
main = do
  print (sum [n | Pet n <- pets])
  _ <- newStablePtr $! classify
  stopHere
