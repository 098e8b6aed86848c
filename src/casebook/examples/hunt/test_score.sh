# A sensor that never changes has a score of 0, whatever it reads: sh test_score.sh COMMAND...
for whole in 0 19 21 1000; do
  for tenth in 0 1 2 3 4 5 6 7 8 9; do
    yes "$whole.$tenth" | head -n 16
  done
done > stuck.txt
"$@" stuck.txt | grep -x "sensors: 40, worst score: 0" && echo passed || { echo FAILED; exit 1; }
