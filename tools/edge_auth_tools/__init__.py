"""The offline key tool and the benchmark."""
