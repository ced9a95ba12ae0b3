# An lm-eval task that needs no download. server.py answers 4 to everything, so it scores 0.5.
task: sums
dataset_path: json
dataset_kwargs: { data_files: { test: sums/questions.jsonl } }
test_split: test
output_type: generate_until
doc_to_text: question
doc_to_target: answer
metric_list: [{ metric: exact_match, aggregation: mean, higher_is_better: true, regexes_to_ignore: [" "] }]
