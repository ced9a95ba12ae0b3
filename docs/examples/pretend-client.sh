#!/bin/sh
# Writes a simulated result, in which the first token waits so many milliseconds for each user.
# Usage: pretend-client.sh RESULT_FILE CONCURRENCY PROMPTS WAIT
cat > "$1" <<END
{"completed": $3, "duration": 60, "output_throughput": $((20000 * $2 / ($2 + 64))), "p99_ttft_ms": $(($2 * $4)), "mean_tpot_ms": 15}
END
