-- RUN: { tgdb run %R/tests/inputs/small.tg --json --load %s | json '.outputs[0].name == "y"'; } \
-- RUN:   |& FileCheck %s
-- CHECK: chatter
print "chatter"
