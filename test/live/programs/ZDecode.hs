-- Prints GHC's own decoding of each argument, one to a line.
module Main (main) where
import GHC.Utils.Encoding (zDecodeString)
import System.Environment
import System.IO

main :: IO ()
main = hSetEncoding stdout utf8 >> getArgs >>= mapM_ (putStrLn . zDecodeString)
