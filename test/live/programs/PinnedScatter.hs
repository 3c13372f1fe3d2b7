-- Truth: 3000 Key records each keep one small pinned ByteString, allocated among dead ones, and so a whole block.
module Main (main) where
import Control.Exception
import Control.Monad
import qualified Data.ByteString.Char8 as B
import Data.IORef
import Stop

data Key = Key !Int !B.ByteString

{-# NOINLINE fresh #-}
fresh :: Int -> Int -> IO B.ByteString
fresh size n = evaluate (B.replicate size (toEnum (65 + n `mod` 26)))

main :: IO ()
main = do
  keys <- newIORef []
  forM_ [1 .. 3000] $ \n -> do
    key <- fresh 16 n >>= evaluate . Key n
    forM_ [1 .. 8] $ \i -> fresh 500 (n + i)
    modifyIORef' keys (key :)
  stopHere
  readIORef keys >>= print . sum . map (\(Key n bytes) -> n + B.count 'A' bytes)
