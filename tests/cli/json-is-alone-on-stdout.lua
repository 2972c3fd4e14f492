-- RUN: tgdb run %S/../inputs/small.tg --json --load %s
-- CHECK-JSON: outputs.0.name = "y"
-- CHECK: chatter
print "chatter"
