-- Truth: a Broker keeps the Chan that its subscribers duplicate. Nobody reads the original, so it holds all 20000 Event.
module Main (main) where
import Control.Concurrent
import Control.Monad
import Stop

data Event = Event !Int !Double
data Broker = Broker { events :: Chan Event, topic :: String }

{-# NOINLINE publish #-}
publish :: Broker -> Int -> IO ()
publish broker n = when (topic broker /= "") $ writeChan (events broker) $! Event n (fromIntegral n)

{-# NOINLINE close #-}
close :: Broker -> IO ()
close broker = readChan (events broker) >>= \(Event n x) -> print (topic broker, n, x)

main :: IO ()
main = do
  broker <- flip Broker "prices" <$> newChan
  subscription <- dupChan (events broker)
  forM_ [1 .. 20000] $ \n -> publish broker n >> readChan subscription
  stopHere
  close broker
