// The least of UnityEngine that the package uses. Members named StandIn* are for the tests.
// There is no Event, GUI.Button or GUI.TextField, because under the Input System OnGUI gets no input.
#pragma warning disable CA1018, CA1707, CA1710, CA1716 // The names and shapes are Unity's.
using System;
using System.Collections.Generic;
using System.Reflection;

namespace UnityEngine
{
    public class GameObject
    {
        public static readonly List<MonoBehaviour> StandInScene = new List<MonoBehaviour>();

        public GameObject(string name) => this.name = name;

        public static event Action<MonoBehaviour> StandInAdded;

        public string name { get; }

        public Transform transform { get; } = new Transform();

        public T AddComponent<T>() where T : MonoBehaviour, new() => (T)Add(typeof(T));

        internal MonoBehaviour Find(Type type) => StandInScene.Find(other => other.gameObject == this && type.IsInstanceOfType(other));

        private MonoBehaviour Add(Type type)
        {
            Type required = type.GetCustomAttribute<RequireComponent>()?.m_Type0;
            if (required != null && Find(required) == null) Add(required);
            var component = (MonoBehaviour)Activator.CreateInstance(type);
            component.gameObject = this;
            StandInScene.Add(component);
            StandInAdded?.Invoke(component);
            type.GetMethod("Awake", BindingFlags.NonPublic | BindingFlags.Instance)?.Invoke(component, null);
            return component;
        }
    }

    public class MonoBehaviour
    {
        public GameObject gameObject { get; internal set; }

        public T GetComponent<T>() where T : MonoBehaviour => (T)gameObject.Find(typeof(T));
    }

    public sealed class Transform { public Vector3 position { get; set; } }

    public struct Vector3
    {
        public float x, y, z;

        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);
    }

    public struct Rect
    {
        public float x, y, width, height;

        public Rect(float x, float y, float width, float height) => (this.x, this.y, this.width, this.height) = (x, y, width, height);
    }

    public static class GUI
    {
        public static readonly List<string> StandInDrawn = new List<string>();

        public static void Box(Rect position, string text) => StandInDrawn.Add(text);
    }

    public enum KeyCode { None, A, D, W, Space, LeftArrow, RightArrow, UpArrow, Return, Backspace, Escape }

    /// <summary>The keyboard itself, which both input systems read.</summary>
    public static class StandInKeys
    {
        public static readonly HashSet<KeyCode> Held = new HashSet<KeyCode>(), Pressed = new HashSet<KeyCode>();

        public static string Typed { get; set; } = "";

        public static bool HasLegacyManager { get; set; } = true;
    }

    public static class Input
    {
        public static string inputString => IfActive(StandInKeys.Typed);

        public static bool GetKey(KeyCode key) => IfActive(StandInKeys.Held.Contains(key));

        public static bool GetKeyDown(KeyCode key) => IfActive(StandInKeys.Pressed.Contains(key));

        private static T IfActive<T>(T value) =>
            StandInKeys.HasLegacyManager ? value : throw new InvalidOperationException("the Input class is used, but only the Input System is active");
    }

    public enum RuntimeInitializeLoadType { SubsystemRegistration }

    public enum RuntimePlatform { LinuxPlayer, WebGLPlayer, Android }

    /// <summary>Knows only the Java methods that lead to a multicast lock, each on its own class.</summary>
    public class AndroidJavaObject : IDisposable
    {
        private readonly string className;

        public AndroidJavaObject(string className)
        {
            this.className = className;
            StandInReferences++;
        }

        public static int StandInReferences { get; private set; }
        public static int StandInLocksHeld { get; private set; }
        public static bool StandInMayLock { get; set; } = true;

        public T GetStatic<T>(string fieldName) => Get<T>($"static {fieldName}");

        public T Call<T>(string methodName, params object[] args) => Get<T>($"{methodName}({string.Join(", ", args)})");

        public void Call(string methodName, params object[] args) => StandInLocksHeld += (className, methodName, args.Length) switch
        {
            ("MulticastLock", "acquire", 0) => StandInMayLock ? 1 : throw new AndroidJavaException("java.lang.SecurityException"),
            ("MulticastLock", "release", 0) when StandInLocksHeld > 0 => -1,
            _ => throw new InvalidOperationException($"{className} cannot {methodName}"),
        };

        public void Dispose()
        {
            StandInReferences--;
            GC.SuppressFinalize(this);
        }

        private T Get<T>(string member) => (T)(object)new AndroidJavaObject((className, member) switch
        {
            ("com.unity3d.player.UnityPlayer", "static currentActivity") => "Activity",
            ("Activity", "getApplicationContext()") => "Context",
            ("Context", "getSystemService(wifi)") => "WifiManager",
            ("WifiManager", "createMulticastLock(framelock)") => "MulticastLock",
            _ => throw new InvalidOperationException($"{className} has no {member}"),
        });
    }

    public class AndroidJavaClass : AndroidJavaObject { public AndroidJavaClass(string className) : base(className) { } }

    public sealed class AndroidJavaException : Exception { internal AndroidJavaException(string message) : base(message) { } }

    public static class Application
    {
        public static RuntimePlatform platform { get; set; }
        public static string unityVersion => "2021.3.0f1";
        public static string productName { get; set; } = "Brawl";
        public static string version { get; set; } = "1.0";
        public static bool runInBackground { get; set; }
        public static string persistentDataPath => System.IO.Path.GetTempPath();
    }

    public static class Time
    {
        public static float unscaledTime { get; set; }
        public static float unscaledDeltaTime => 0.1f;
    }

    public static class Screen { public static int width => 1280; }

    public static class Mathf { public static float Lerp(float a, float b, float t) => a + (b - a) * t; }

    public static class Debug
    {
        public static readonly List<string> StandInLog = new List<string>(), StandInWarnings = new List<string>();

        public static void Log(object message) => StandInLog.Add($"{message}");

        public static void LogWarning(object message) => StandInWarnings.Add($"{message}");
    }

    public sealed class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }

    public sealed class DefaultExecutionOrder : Attribute { public DefaultExecutionOrder(int order) { } }

    public sealed class RequireComponent : Attribute
    {
        public Type m_Type0;

        public RequireComponent(Type requiredComponent) => m_Type0 = requiredComponent;
    }

    public sealed class HeaderAttribute : Attribute { public HeaderAttribute(string header) { } }

    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }

    public sealed class MinAttribute : Attribute { public MinAttribute(float min) { } }

    public sealed class RangeAttribute : Attribute { public RangeAttribute(float min, float max) { } }

    public sealed class RuntimeInitializeOnLoadMethodAttribute : Attribute
    {
        public RuntimeInitializeOnLoadMethodAttribute(RuntimeInitializeLoadType loadType) { }
    }
}
