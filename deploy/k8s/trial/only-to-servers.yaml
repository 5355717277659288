# In place of the base's, which must allow its ports at any address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-servers
spec:
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: server}
