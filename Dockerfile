ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
# For a registry behind a TLS proxy: the path of its CA bundle, mounted into the build.
ARG NODE_EXTRA_CA_CERTS
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE}
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/lua lua
COPY --from=build /app/dist dist
RUN chmod +x dist/workers/cli.js && ln -s /app/dist/workers/cli.js /usr/local/bin/moonsieve
ENV NODE_ENV=production
# By number, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
ENTRYPOINT ["moonsieve"]
CMD ["worker"]
