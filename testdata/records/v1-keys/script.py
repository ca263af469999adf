import os, sys

note("filed")
print(len(sys.stdin.readlines()), os.environ["UNIT"])
