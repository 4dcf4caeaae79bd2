seed: 7
samples: 640
layers:
  - Dense: {units: 64, activation: gelu}
  - LayerNormalization: {}
  - Dropout: {rate: 0.1}
  - Dense: {units: 3, activation: softmax}
compile:
  optimizer: adam
  loss: sparse_categorical_crossentropy
  metrics: [accuracy]
fit:
  epochs: 6
  batch_size: 32
