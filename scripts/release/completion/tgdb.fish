# Completion for fish. The program knows the words, and fish finds the files.

function __tgdb_candidates
    set -l program (commandline -opc)[1]
    $program --complete (commandline -cp | string collect) 2>/dev/null
end

complete -c tgdb -f -a '(__tgdb_candidates | string match -v "<files>")'
complete -c tgdb -F -n '__tgdb_candidates | string match -q "<files>"'
