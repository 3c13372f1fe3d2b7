-- Truth: 20000 Message values, each held only by a stable pointer, so the table has outgrown many copies of itself.
module Main (main) where
import Control.Monad
import Foreign.StablePtr
import Stop

data Message = Message !Int

main :: IO ()
main = forM_ [1 .. 20000] (\i -> newStablePtr $! Message i) >> stopHere
