# Every chapter, in the order in which it runs. Its own defaults are the quick size.
tef/derivation: [{}]
tef/fusion: [{}]
tef/prompts: [{}]
tef/efficiency: [{}]
ruspan/architecture: [{}]
ruspan/rim: [{}]
ruspan/throughput: [{}]
manual/hardware: [{}]
