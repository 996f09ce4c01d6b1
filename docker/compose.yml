# Kafka, a schema registry, an S3 server with the bucket "lake", and Connect with Winnow. For trying out only.
services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
  registry:
    image: confluentinc/cp-schema-registry:8.0.0
    depends_on: [kafka]
    restart: on-failure
    ports: ["127.0.0.1:8081:8081"]
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
  s3:
    image: andrewgaul/s3proxy:4.1.0
    ports: ["127.0.0.1:9000:80"]
    volumes: [/data/lake]
    environment:
      S3PROXY_IDENTITY: local-access-key
      S3PROXY_CREDENTIAL: local-secret-key
  connect:
    build: {context: .., dockerfile: docker/Dockerfile}
    depends_on: [kafka, registry, s3]
    restart: on-failure
    ports: ["127.0.0.1:8083:8083"]
    environment:
      AWS_EC2_METADATA_DISABLED: "true"
      AWS_ACCESS_KEY_ID: local-access-key
      AWS_SECRET_ACCESS_KEY: local-secret-key
      AWS_ENDPOINT_URL_S3: http://s3
