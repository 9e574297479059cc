image: registry.example.com/etcd:3
