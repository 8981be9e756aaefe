#!/bin/sh
# What users see of `tutti verify` and `tutti list`. Usage: commands.sh TUTTI
tutti=$1
failed=0

# expect STATUS TEXT ARGUMENTS...
expect() {
    status=$1 text=$2
    shift 2
    output=$("$tutti" "$@" 2>&1)
    if [ $? != "$status" ] || ! printf '%s\n' "$output" | grep -qF -- "$text"; then
        printf 'tutti %s: wanted status %s and "%s", got:\n%s\n' "$*" "$status" "$text" "$output"
        failed=1
    fi
}

expect 0 'usage: tutti verify' verify --help
expect 0 'chain:fanout=3,segment=32k' verify --ranks 5 BCAST=Chain:fanout=3,segment=32KiB
expect 0 '1 algorithms, 1 cases, 0 failed' verify --ranks 4 --root 1 --bytes 5G bcast=2:segment=64k
expect 0 '1 algorithms, 2 cases, 0 failed' verify --ranks 4096 --cases 2 allreduce=rabenseifner
expect 2 'nothing was proved' verify --ranks 3 alltoall=two_proc
expect 2 'nothing was proved' verify --ranks 3 --root 3 bcast
expect 2 'rising from 1 to 4096' verify --ranks 4097
expect 2 'rising from 1 to 4096' verify --ranks 9-2
expect 2 '--bytes needs a size' verify --bytes many
expect 2 'choose from barrier, bcast' verify broadcast
expect 2 'choose from linear, chain' verify bcast=fastest

expect 0 'usage: tutti list' list --help
expect 0 'fanout=4,segment=0' list
expect 0 'two ranks, not in place' list alltoall
expect 0 '"name": "split_binary"' list --json bcast
expect 2 'choose from barrier, bcast' list broadcast
exit $failed
