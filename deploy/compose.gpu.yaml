# Add to compose.yaml, with TORCH=cu132 in .env, to give the service this machine's NVIDIA GPUs.
services:
  bem:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
