import sys

changed = int(sys.argv[1]) + int(sys.argv[2])
for limit, name in ((20, "small"), (300, "medium")):
    if changed <= limit:
        print(f"size/{name}")
        break
else:
    print("size/large")
