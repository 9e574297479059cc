greeting: hello
image: registry.example.com/greeter:1
