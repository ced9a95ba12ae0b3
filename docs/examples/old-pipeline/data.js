window.BENCHMARK_DATA = {"entries": {"Benchmark": [
  {"date": 1777601820000, "commit": {"id": "1111111"}, "benches": [
    {"name": "Small 1024/1024 c=16 throughput (tok/s)", "unit": "tok/s", "value": 2398},
    {"name": "Large 1024/1024 c=16 throughput (tok/s)", "unit": "tok/s", "value": 901},
    {"name": "Old 1024/1024 c=16 throughput (tok/s)", "unit": "tok/s", "value": 655}]},
  {"date": 1777688220000, "commit": {"id": "2222222"}, "benches": [
    {"name": "Small 1024/1024 c=16 throughput (tok/s)", "unit": "tok/s", "value": 2410},
    {"name": "Large 1024/1024 c=16 throughput (tok/s)", "unit": "tok/s", "value": 905}]}
]}}
