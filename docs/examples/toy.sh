#!/bin/sh
# Makes the folder `toy`: a repository with a pretend engine, and ten simulated nights in which one commit slowed it.
set -eu
git init --quiet --initial-branch main toy
cd toy

cat > toy.yaml <<'SUITE'
version: 1
gpus: 0
client: { command: [sh, engine.sh, "{concurrency}", "{result_file}"] }
workloads: [{ isl: 1024, osl: 1024, concurrency: [4, 16] }]
models: [{ id: toy, path: example/toy }]
SUITE
cat > engine.sh <<'ENGINE'
noise=$(echo "$(cat day) ${2#"${2%/*/*/*}"}" | cksum | cut -d ' ' -f 1)
speed=$(($1 * $(cat batch-size) * (1000 + noise % 9) / 100))
echo "{\"completed\": $(($1 * 10)), \"duration\": 60, \"output_throughput\": $speed}" > "$2"
ENGINE
echo 64 > batch-size
printf '%s\n' '/*/' plan.json > .gitignore

# The dates and the author are fixed, so that the commits are the ones that the guides name.
commit() {
  git add --all
  GIT_AUTHOR_DATE=$time GIT_COMMITTER_DATE=$time git -c user.name=Toy -c user.email=toy@example.com \
    -c commit.gpgsign=false commit --quiet --allow-empty --message "$1"
}

for night in 01 02 03 04 05 06 07 08 09 10; do
  time=2026-05-${night}T02:17:00Z
  if [ "$night" = 09 ]; then
    for change in 1 2 3 4; do commit "Change $change"; done
    echo 56 > batch-size
    commit "Use smaller batches"
    for change in 5 6; do commit "Change $change"; done
  fi
  echo "$night" > day
  commit "Day $night"
  rm -rf results
  benchgrid matrix toy.yaml --input models=all --now "$time" --run-id "1$night" --commit "$(git rev-parse HEAD)" --plan plan.json
  for job in toy-1024-1024-4-0.8 toy-1024-1024-16-0.8; do benchgrid run --plan plan.json --job "$job" --out results; done
  benchgrid report results --plan plan.json --site site --out report
  benchgrid publish report --site site
done > /dev/null 2>&1
