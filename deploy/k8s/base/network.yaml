apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    # To any address, because some clusters answer from a cache on the node.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
# By port alone, because only the operator knows where the servers are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-servers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: stook}
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 5432 # PostgreSQL
        - port: 4222 # NATS
        - port: 443 # S3
        - port: 4318 # OpenTelemetry
---
# For sources, targets and 'notify'. Link-local addresses are left out: clouds hand out the node's credentials there.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-outside
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [fetcher, loader, gateway]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
        - ipBlock: {cidr: "2000::/3"}
        - namespaceSelector: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gateway}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {stook-client: "true"}
      ports:
        - port: 8000
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: loader
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: loader}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: fetcher}
      ports:
        - port: 50051
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: annotator
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: annotator}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {stook-client: "true"}
      ports:
        - port: 50051
