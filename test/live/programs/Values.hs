-- Truth: see Cases.hs, which must be compiled with this.
module Main (main) where
import Cases
import Stop

main :: IO ()
main = writeCases >> stopHere
