# A Connect worker with Winnow. From the repository's root, after mvn package:
#   docker build -f docker/Dockerfile -t winnow-connect .
FROM busybox AS archive
COPY connector/target/winnow-kafka-connect-s3-*.zip /winnow.zip
RUN mkdir /plugins && unzip -q /winnow.zip -d /plugins

FROM apache/kafka:4.1.0
COPY --from=archive /plugins /opt/kafka/plugins
COPY docker/worker.properties /opt/kafka/config/winnow-worker.properties
EXPOSE 8083
CMD ["/opt/kafka/bin/connect-distributed.sh", "/opt/kafka/config/winnow-worker.properties"]
