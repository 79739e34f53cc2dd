#!/bin/sh
# The experimental section of a re-identification paper. Every method, data set, venue and number is made up.
# Run it in a copy of this folder. make_features.py stands in for your training.
set -e
[ -d runs ] || python make_features.py

evaluate() {
    rankgauge reid "$@" --query-names 'data/{dataset}/query' --gallery-names 'data/{dataset}/gallery' \
        -m hit@1 -m hit@5 -m map
}
evaluate 'runs/main/{dataset}/{method}_{seed}.npz' --tag backbone=Small --curve score_histogram --keep-top 5 \
    -o results/main/
evaluate 'runs/ablation/{dataset}/norm{norm}_parts{parts}_{seed}.npz' --name Ours -o results/ablation/
evaluate 'runs/sweep/{dataset}/{weight}_{seed}.npz' --name Ours -o results/sweep/

table() { rankgauge compare "$@" --style paper --digits 1 --display-names names.json; }
table results/main/ --columns dataset,metric --average dataset --describe venue,backbone \
    --quoted published.csv --no-std -o main.tex
table results/ablation/ --variants norm,parts --average dataset -o ablation.tex
table results/main/ --where dataset=Station --columns camera --average camera -m map --no-std -o cameras.tex

figure() { rankgauge plot "$@" --display-names names.json; }
figure results/sweep/ --kind sweep --x weight --xscale even --lines dataset -m map --percent -o sweep.pdf
figure results/main/ --kind score_histogram --where dataset=Station --where method=Baseline,Ours \
    --size 7,1.9 -o scores.pdf
figure results/main/ --kind examples --queries fixed --where dataset=Station --where method=Baseline,Ours \
    -o fixed.pdf

pdflatex -interaction=batchmode -halt-on-error paper.tex
pdflatex -interaction=batchmode -halt-on-error paper.tex
