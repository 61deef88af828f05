# Runs in the editor's terminal, and lends it to cuda-dap. The arguments are two pipes.
# It writes the terminal's path to the first, and then an empty line for each Ctrl+C.
# It keeps the user's shell from reading the terminal until cuda-dap closes the second.
exec 3<"$2" 4>"$1"
trap 'echo >&4' INT
tty >&4
cat <&3 &
while kill -0 $! 2>&-; do
    wait $!
done
exit 0
