FROM registry.shop.example/base/node:22
WORKDIR /app
COPY package*.json ./
RUN npm ci --omit=dev
COPY src src
CMD ["node", "src/server.js"]
