# ATOM's own Dockerfile copies nothing from the checkout, so a branch's image starts here: the nightly image, with the
# checkout installed over its ATOM.
ARG BASE_IMAGE=docker.io/rocm/atom-dev:latest
FROM ${BASE_IMAGE}
RUN pip uninstall --yes atom && rm -rf /app/ATOM
COPY . /app/ATOM
RUN pip install --editable /app/ATOM
