-- Truth: 200 Header records each keep a 16-byte slice of a 64 KiB request, and so the whole request.
module Main (main) where
import Control.Exception
import Control.Monad
import qualified Data.ByteString.Char8 as B
import Data.IORef
import Stop

data Header = Header { number :: !Int, token :: !B.ByteString }

{-# NOINLINE parse #-}
parse :: Int -> B.ByteString -> Header
parse n request = Header n (B.take 16 (B.drop 100 request))

main :: IO ()
main = do
  seen <- newIORef []
  forM_ [1 .. 200] $ \n -> do
    header <- evaluate (parse n (B.replicate 65536 (toEnum (65 + n `mod` 26))))
    modifyIORef' seen (header :)
  stopHere
  readIORef seen >>= print . sum . map (\header -> number header + B.count 'A' (token header))
