# Rigyard's server. docs/guides/server.md has the commands to build and run it.
FROM node:22-trixie
COPY . /opt/rigyard
RUN /opt/rigyard/scripts/prepare \
  && ln -s /opt/rigyard/dist/cli/main.js /usr/local/bin/rigyard \
  && chmod +x /opt/rigyard/dist/cli/main.js \
  && install -d -o node -g node /data
USER node
ENV RIGYARD_HOME=/data/home RIGYARD_CACHE=/data/cache
VOLUME /data
EXPOSE 7447
CMD ["rigyard", "serve", "--host", "0.0.0.0", "--port", "7447"]
