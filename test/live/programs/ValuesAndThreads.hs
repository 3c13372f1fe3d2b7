-- Truth: that of Cases.hs and of Threads.hs, in one core. Compile with both, and -main-is ValuesAndThreads.
module ValuesAndThreads (main) where
import Cases
import qualified Main as Threads

main :: IO ()
main = writeCases >> Threads.main
