apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logship
  namespace: observability
  labels:
    app.kubernetes.io/name: logship
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: logship
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: logship
    spec:
      serviceAccountName: logship
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      securityContext:
        runAsUser: 10001
        runAsGroup: 10001
        supplementalGroups: [0]
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: shipper
          image: registry.example.com/observability/logship:3.2.1
          args: ["--config=/etc/logship/logship.yaml"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - name: config
              mountPath: /etc/logship
            - name: node
              mountPath: /host/var
              readOnly: true
            - name: positions
              mountPath: /data
        - name: reloader
          image: registry.example.com/observability/config-reloader:0.14.0
          args:
            - --watch=/etc/logship
            - --notify=http://127.0.0.1:2020/reload
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {memory: 32Mi}
          volumeMounts:
            - name: config
              mountPath: /etc/logship
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: logship
        - name: node
          hostPath:
            path: /var
            type: Directory
        - name: positions
          hostPath:
            path: /var/lib/logship
            type: Directory
