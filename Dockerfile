FROM python:3.14-slim

# PyPI's torch for Linux brings gigabytes of CUDA. For a GPU image, pass a CUDA index here.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /src/
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" --no-deps --constraint /src/constraints.txt torch

COPY pyproject.toml README.md LICENSE /src/
COPY langlane /src/langlane
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --create-home langlane && install -d -o langlane /models
USER langlane
WORKDIR /home/langlane
ENV LANGLANE_CACHE=/models/langlane HF_HOME=/models/huggingface
ENTRYPOINT ["langlane"]
