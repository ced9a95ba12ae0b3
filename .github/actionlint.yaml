self-hosted-runner:
  labels: [build-only-atom]
