#compdef tgdb
# Completion for zsh. The program knows the words, and zsh finds the files.

local -a found
local result=1
found=(${(f)"$(${(Q)~words[1]} --complete "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
compadd -- ${found:#(\<files\>|*:)} && result=0
compadd -S '' -- ${(M)found:#*:} && result=0
if (( ${found[(Ie)<files>]} )); then
    compset -P 1 '-*='
    compset -P 1 '[a-z]##:'
    _files && result=0
fi
return result
